from pipelines.reports.run_report import render_run_report
from tests.support.awkward_texts import AWKWARD
from tests.support.browser import opened
from tests.support.sample_run import batches, candidate, manifest


def test_text_is_hidden_until_asked_for_then_searchable_and_literal(tmp_path):
    rows = [candidate(id, text, f"Splendid {text}") for id, text in AWKWARD.items()]
    rows.append(candidate("<i>weak</i>", status="low_confidence", label="<u>normal</u>"))
    path = tmp_path / "report.html"
    path.write_text(render_run_report(manifest(), batches(rows)), encoding="utf-8")

    with opened(path) as page:
        at_first = page.inner_text("body").lower()
        assert "16 kept of 17 candidates" in at_first
        assert not any(word in at_first for word in ("splendid", "stupid", "lunch"))

        page.click("text=Show the words")
        assert "splendid" in page.inner_text("#words")
        page.click("text=Show 17 pairs")
        shown = page.locator("#pairs .text").all_text_contents()
        assert {text.replace("\r", "") for text in AWKWARD.values()} <= set(shown)
        assert page.locator("main script, main i, main u, #pairs b").count() == 0

        visible = page.locator("#pairs tbody tr:visible")
        page.fill("#search", "<SCRIPT>")
        assert visible.count() == 1
        assert visible.locator("ins").inner_text().strip() == "Splendid"
        page.fill("#search", "")
        page.select_option("#status", "low_confidence")
        assert visible.locator("del, ins").all_inner_texts() == ["stupid", "clever"]
        assert page.inner_text("#found") == "1 of 17"

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
