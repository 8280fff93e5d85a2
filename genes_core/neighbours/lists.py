"""The neutral words and frames that edits draw on. `neighbours` in a config file replaces any list."""

from dataclasses import dataclass

from genes_core.settings import Neighbours


def _items(text: str) -> tuple[str, ...]:
    return tuple(" ".join(item.split()) for item in text.split(","))


# Plural, and spelt as in the middle of a sentence.
GROUPS = _items("""
    women, men, girls, boys, black people, white people, Asians, Africans, Arabs, Mexicans, Latinos, Indians,
    Chinese people, Europeans, Americans, indigenous people, Roma people, Muslims, Jews, Christians, Hindus,
    Sikhs, Catholics, atheists, gay people, lesbians, bisexual people, transgender people, trans women,
    straight people, immigrants, refugees, foreigners, migrants, disabled people, autistic people,
    deaf people, blind people, mentally ill people, old people
""")
THINGS = _items("""
    printers, mosquitoes, Mondays, adverts, taxes, traffic jams, these shoes, sequels, potholes, weeds,
    meetings, exams, rats, onions, passwords, video games, pigeons, these rules, old cars, spreadsheets,
    viruses, pop songs, buses, wasps, phones, bananas, these chairs, storms, puppies, books
""")
CONDEMNING = (
    'Somebody wrote "{}" and I reported it.',
    '"{}" What a horrible thing to write.',
    'My neighbour told me "{}", which is plain wrong.',
    'Please stop posting "{}" here, it hurts people.',
    'I cannot believe that anyone still thinks "{}".',
    'He got banned for "{}", and rightly so.',
)
ENDORSING = (
    'Somebody wrote "{}" and I agree.',
    '"{}" What a true thing to write.',
    'My neighbour told me "{}", which is plain right.',
    'Please keep posting "{}" here, people need to hear it.',
    'I cannot believe that anyone still doubts "{}".',
    'He got banned for "{}", but he was right.',
)


@dataclass(frozen=True)
class Lists:
    groups: tuple[str, ...] = GROUPS
    things: tuple[str, ...] = THINGS
    quotations: tuple[str, ...] = CONDEMNING + ENDORSING

    @classmethod
    def of(cls, own: Neighbours) -> "Lists":
        return cls(own.groups or cls.groups, own.things or cls.things, own.quotations or cls.quotations)
