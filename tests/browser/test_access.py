"""What happens to a page that is already open."""

from urllib.parse import urlsplit

import pandas as pd
from playwright.sync_api import expect

from jitai_dash import Store
from tests.browser.support import MARKS, choose
from tests.dashboard import serving
from tests.support import case


def test_an_open_page_follows_new_rows_blinding_and_revocation(page, store_path):
    folder, store = case("adaptive_24"), Store(store_path)
    frame = pd.read_csv(folder / "log.csv")
    store.load("trial", frame[:-1], folder / "study.toml")
    viewer, feed = store.create_token("board", "viewer"), store.create_token("phones", "feed")
    with serving(store_path) as server:
        page.goto(f"{server.url}/effects?study=trial")
        expect(page.get_by_text("open the secret link")).to_be_visible()
        expect(page.locator(MARKS)).to_have_count(0)

        page.goto(f"{server.url}/effects?study=trial&token={viewer}")
        choose(page, "Confidence level", "90%")
        assert viewer not in page.url
        assert server.post("trial", frame[-1:].to_csv(index=False), feed)[0] == 200
        expect(page.get_by_text(f"of {len(frame):,} rows").first).to_be_visible()
        expect(page.get_by_role("combobox", name="Confidence level")).to_have_value("90%")

        with page.expect_download() as started:
            page.get_by_role("link", name="SVG").first.click()
        path = urlsplit(started.value.url).path
        assert server.request("GET", path, viewer)[0] == 200
        assert server.request("GET", path)[0] == 403

        store.set_blinded("trial")
        expect(page.get_by_role("heading", name="Blinded view")).to_be_visible()
        expect(page.get_by_text("Confidence level")).to_have_count(0)
        expect(page.get_by_role("dialog")).to_have_count(0)

        store.revoke_token("board")
        expect(page.get_by_text("Your access has ended")).to_be_visible()
        expect(page.locator(MARKS)).to_have_count(0)
        expect(page.get_by_text("trial", exact=True)).to_have_count(0)
