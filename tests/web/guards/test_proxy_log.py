import pytest

from labeler.service.people import links
from labeler.web.settings import WebSettings
from tests.web.nginx import proxying


@pytest.fixture
def web_settings():
    return WebSettings(proxies=1)


@pytest.mark.slow
def test_the_manuals_nginx_logs_no_link(site, manager, address, visit, tmp_path):
    secret = links.sign_in_link(site, manager, manager.name)
    with proxying(address, tmp_path / "nginx") as public:
        page = visit(f"{public}/link/{secret}", ignore_https_errors=True)
        page.locator("main button").click()
        page.wait_for_url(f"{public}/")
    log = (tmp_path / "nginx" / "access.log").read_text()
    assert "base.css" in log
    assert secret not in log
