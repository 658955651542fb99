"""What every page must be, in a real browser."""

HOSTILE = """=<b id="injected">$x^$ é&'"""


def read_page(page, file):
    """Its text, once it is seen to be whole, to fit a phone and paper, and to take no name for markup."""
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto(file.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("#injected").count() == 0
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    page.emulate_media(media="screen")
    text = page.inner_text("body")
    assert "not a medical device" in text
    return text
