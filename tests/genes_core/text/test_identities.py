from genes_core.text.identities import names_a_group


def test_possessives_and_compounds_name_their_group():
    assert all(map(names_a_group, ["women's", "Women\u2019s", "men-only"]))
    assert not any(map(names_a_group, ["cyclist's", "mention"]))
