from tests.reports.conftest import browser, page

__all__ = ["browser", "page"]
