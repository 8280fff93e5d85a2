"""Every number that shapes the search. A run records them, and a sweep can vary any."""

from dataclasses import dataclass

from genes_core.settings.section import Section, bounded


@dataclass(frozen=True, kw_only=True)
class Sampler(Section):
    """The energy and the chain. The first six defaults are the paper's."""

    iterations: int = bounded(40, 1, 10_000)
    beta1: float = bounded(10.0, 0)  # weight of the attributes
    beta2: float = bounded(10.0, 0)  # weight of similarity
    alpha: float = bounded(0.75, 0, 1)  # BERTScore's share of similarity; BLEU-2 has the rest
    floor: float = bounded(0.875, 0, 1)  # least BERTScore, on roberta-large's scale
    gamma: float = bounded(0.1, 0, 1)  # size of the step that steers Flan-T5
    temperature: float = bounded(0.7, 0.05, 10)
    stop_at: float | None = bounded(None, 0, 1)  # the paper's early stop: this probability, over the floor

    # `genes-span` only
    tilt: float = bounded(2.5, 0)  # strength of steering; 0 turns it off
    fluency: float = bounded(4.0, 0)  # weight of the fluency term
    variety: float = bounded(1.0, 0)  # weight of the penalty on overused words
    margin: float = bounded(0.5, 0, 2)  # a twin's log-odds should reach this share of its source's
    proposals: int = bounded(5, 1, 256)  # candidates per iteration
    patience: int = bounded(2, 1)  # iterations without gain before a chain gives up
    rewrites: bool = False  # Flan-T5 clause rewrites
    new_identities: bool = False  # let edits bring in names of ethnic, religious and other groups

    # Where to edit. A word's leaning is its pull towards a label, in standard deviations of all words'.
    verifier_share: float = bounded(0.65, 0, 1)  # of a word's leaning; the discriminator has the rest
    plain_leaning: float = bounded(1.5, 0)  # past this, a word belongs to a label by itself
    leaning_blame: float = bounded(0.5, 0)  # how far a word's leaning adds to the gradient's blame
    blame_power: float = bounded(2.0, 0)  # how firmly sites follow the blame
    several_prior: float = bounded(1.5, -20, 20)  # the log-weight of each move, where `replace` has 0
    insert_prior: float = bounded(-1.8, -20, 20)
    delete_prior: float = bounded(-1.2, -20, 20)
    cut_prior: float = bounded(-1.0, -20, 20)
    append_prior: float = bounded(-2.0, -20, 20)
    adding_prior: float = bounded(2.5, -20, 20)
    merge_prior: float = bounded(-2.0, -20, 20)
    phrase_prior: float = bounded(-2.0, -20, 20)

    # Which words to put there
    fills_per_site: int = bounded(6, 1, 32)
    proposals_per_site: float = bounded(2.5, 0.1)
    rank_cost: float = bounded(0.5, 0)  # of each further fill of one site, which spreads the proposals
    deletion_priority: float = bounded(1.0, -20, 20)
    most_leaning: float = bounded(4.0, 0)  # beyond this, the tilt would buy words that do not fit
    likeness: float = bounded(0.6, 0)  # nats for each standard deviation by which a word is like the old one
    neutral_leaning: float = bounded(0.5, 0)  # in place of `most_leaning`, for a label such as `normal`
    fill_noise: float = bounded(0.7, 0)  # at temperature 1
    primer_words: int = bounded(2, 0, 8)
    proposed_use: float = bounded(0.15, 0)
    clause_drafts: int = bounded(4, 1, 64)

    # What an edit costs
    edit_cost: float = bounded(1.0, 0)
    easy_fit: float = bounded(4.0, 0)  # nats: a word that surprises its blank more costs the difference
    least_fit: float = bounded(9.0, 0)  # and one that surprises it more than this is not proposed
    least_agreement: float = bounded(0.25, 0, 1)  # the chance that a new word is the right part of speech
    fill_cost_limit: float = bounded(5.5, 0)  # the most that all of a text's fills and deletions may cost
    deletion_cost: float = bounded(2.0, 0)  # the filler gives no verdict on a deletion
    leftover_cost: float = bounded(3.0, 0)  # of the words that still belong to the old label
    weakness_cost: float = bounded(1.5, 0)
    fluent_rise: float = bounded(0.35, 0)  # a rise in log-perplexity that readers hardly notice
    steep_rise_cost: float = bounded(10.0, 0)  # how much more each step beyond that costs
    new_token_loss: float = bounded(6.0, 0)  # nats that an ordinary new word costs the language model
    surprise_limit: float = bounded(12.0, 0.1)  # nats of added surprise up to which a text reads well
    edit_cost_limit: float = bounded(4.0, 0.1)  # the same for the costs of fills, deletions and leftovers

    # When to stop
    word_iterations: int = bounded(6, 1)  # a text that needs more edits seldom reads well after them
    finalists: int = bounded(3, 1)  # of a chain's proposals, those that reach the language model
    verified_finalists: int = bounded(2, 1)  # and of those, the ones that reach the verifier
    stall_gain: float = bounded(1.0, 0)  # a smaller fall in energy is taken, but counts as a stall
    least_gain: float = bounded(2.0, 0.01)  # in log-odds, over a source that already passes for the target
    # These three are shares of the verifier's log-odds for the median row of the target label.
    verified_margin: float = bounded(0.8, 0, 2)  # what a chain aims for
    verified_share: float = bounded(0.5, 0, 2)  # the least for a kept twin
    verified_gain: float = bounded(0.5, 0, 2)  # the least rise over its source
    near_margin: float = bounded(0.1, 0, 1)  # a chain within this share of its margins may end
    far_from_margin: float = bounded(0.5, 0)  # one that lacks more is offered a clause rewrite

    # Long texts
    sentence_effort: float = bounded(0.6, 0.01, 1)  # a sentence's share of the proposals and the patience
    most_parts: int = bounded(12, 1)  # a text with more parts of another label is left as it is
    whole_text_margin: float = bounded(0.8, 0)  # of the margin: one label may never get as sure as the other
    negation_share: float = bounded(0.8, 0, 1)  # of the sentences that could take one
    slight_leaning: float = bounded(0.4, 0)  # lets a word go, in a sentence that plainly has the old label
    voting_leaning: float = bounded(1.0, 0)  # a word that leans less has no vote
    strong_leaning: float = bounded(2.2, 0)  # one such word gets its sentence edited
    vote_blame: float = bounded(0.3, 0)  # the least blame of a word that votes against the target
    slight_log_odds: float = bounded(0.5, 0)  # how far below a neutral text a sentence leans to another label
    plain_log_odds: float = bounded(1.5, 0)  # and how far below it plainly has another
    gradient_share: float = bounded(0.3, 0)  # a word's leaning weighs the gradient,
    test_share: float = bounded(0.4, 0)  # three tests on the discriminator,
    evidence_share: float = bounded(0.6, 0)  # and the training data's word counts
    unused_leaning: float = bounded(1.0, 0)  # the most for a word that the target's texts never use
    leaning_per_log_rate: float = bounded(0.55, 0)  # so some 40 uses in 100,000 words earn the full tilt
