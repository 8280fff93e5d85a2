"""Short English word lists. They are model-written, and `--lexicon` replaces any but the names."""

_NEGATION = """
no not never none nothing nobody nowhere neither nor cannot without ain't aren't can't couldn't didn't
doesn't don't hadn't hasn't haven't isn't mustn't needn't shouldn't wasn't weren't won't wouldn't
"""
NEGATION_WORDS = frozenset(_NEGATION.split())

HEDGES = """
about allegedly almost apparently appear appeared appears approximately arguably assume believe could doubt
fairly generally guess largely likely mainly may maybe might mostly occasionally often partly perhaps possible
possibly presumably probable probably quite rarely rather reportedly roughly seem seemed seemingly seems
should slightly sometimes somewhat suggest suggests suppose supposedly tend tends think typically unclear
unlikely usually would
"""

GENDER_PRONOUNS = "he him his himself she her hers herself"

GENDER_NOUNS = """
man men woman women male males female females boy boys girl girls guy guys lady ladies gentleman gentlemen
husband husbands wife wives boyfriend boyfriends girlfriend girlfriends father fathers mother mothers dad dads
mom moms mum mums son sons daughter daughters brother brothers sister sisters uncle uncles aunt aunts nephew
niece grandfather grandmother grandpa grandma king kings queen queens prince princess actor actors actress
actresses waiter waitress hero heroine mr mrs ms sir madam masculine feminine
"""

# Beside the group names that the sampler knows. A list of slurs is the user's to bring.
FURTHER_IDENTITIES = """
woman women man men female females male males heterosexual lgbtq nonbinary japanese roma disability blind
elderly
"""

# None of these words carries sentiment or names a group, so a swap keeps the label.
SYNONYMS = """
movie/film movies/films story/tale stories/tales actors/performers picture/photo/image pictures/photos/images
store/shop stores/shops car/automobile cars/automobiles kid/child kids/children people/folks person/individual
customer/client customers/clients staff/personnel employee/worker employees/workers company/firm city/town
road/street area/region country/nation house/home trip/journey phone/telephone tv/television item/product
items/products device/gadget price/cost money/cash job/occupation answer/reply comment/remark comments/remarks
topic/subject idea/notion ideas/notions part/portion parts/portions beginning/start ending/conclusion
buy/purchase bought/purchased begin/commence began/started begins/starts try/attempt tried/attempted
trying/attempting said/stated says/states talk/speak talked/spoke talking/speaking choose/select
chose/selected need/require needs/requires needed/required stay/remain stayed/remained seems/appears
seemed/appeared watched/viewed watching/viewing remember/recall think/reckon big/large bigger/larger
whole/entire quickly/rapidly almost/nearly maybe/perhaps often/frequently usually/normally
sometimes/occasionally completely/totally really/truly mostly/mainly finally/eventually although/though
someone/somebody anyone/anybody everyone/everybody until/till among/amongst
"""

# Common first names that are no ordinary words, and seldom given to another gender.
WOMEN = """
Abigail Alice Alicia Amanda Amy Andrea Angela Anna Anne Barbara Beth Betty Brenda Brittany Carol Caroline
Catherine Cheryl Christina Christine Cindy Claire Cynthia Deborah Diana Diane Donna Elizabeth Ellen Emily Emma
Erin Hannah Heather Helen Jane Janet Jennifer Jessica Jill Joan Judy Julia Julie Kate Katherine Kathy Katie
Kimberly Laura Lauren Linda Lisa Margaret Maria Marie Martha Mary Megan Melissa Michelle Monica Nancy Natalie
Nicole Olivia Pamela Patricia Rachel Rebecca Sandra Sara Sarah Sharon Sophia Stephanie Susan Teresa Tina Wendy
"""
MEN = """
Aaron Adam Alan Albert Andrew Anthony Arthur Ben Benjamin Brian Bruce Carl Carlos Charles Dan Daniel Dave
David Dennis Donald Douglas Edward Eric Fred Gary George Greg Harry Henry Jacob James Jason Jeff Jeremy Jerry
Jim Joe John Jonathan Jose Joseph Joshua Juan Justin Keith Kenneth Kevin Larry Martin Matt Matthew Michael
Mike Nathan Nicholas Patrick Paul Peter Philip Richard Robert Roger Ronald Ryan Samuel Scott Sean Stephen
Steve Steven Thomas Tim Tom Tony Walter William
"""
