"""Texts that readers, spreadsheets and pages tend to mangle, by id."""

AWKWARD = {
    "braces": "The config {debug: true} made the app terrible to use.",
    "emoji": "Worst lunch of the year 😀👩‍👩‍👧 and the soup was cold.",
    "lines": "The room was dirty.\n\nThe staff\twere  rude.",
    "accents": "The naïve café owner served awful crème brûlée.",
    "han": "The 汉堡 here is bland and dry.",
    "special-tokens": "The form printed <mask> and <unk> and </s> so it is useless.",
    "link": "@shop_help your page https://example.com/a_b?x=1 is broken and slow #fail",
    "007": "NA",
    "null-word": "null",
    "empty": "",
    "blank": "   ",
    "formula": "=1+1 is about the level of this dull quiz.",
    "markup": "<b>Great</b> film <script>alert(1)</script> &amp; a lovely cast.<br />Loved it.",
    "quotes": '"Fine", she said; it was 5" too short | or so\\',
    "rich-text": "<r>looks like a spreadsheet's own markup & more</r>",
    "windows-lines": "one\r\ntwo",
}
