"""Who may ask for what, and what the server gives away."""

import asyncio
import mimetypes
import os

import httpx
import psutil
import pytest

from shollkit.service.app import create_app
from shollkit.service.routes.gate import PAGE_HEADER
from shollkit.settings.service import Service
from tests.service.server import wait_for, zipped

EMPTY_STUDY = {"study.toml": b""}


@pytest.fixture(scope="module")
def routes(server):
    paths = server.client().get("/openapi.json").json()["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods if path.startswith("/api/")]


def test_the_first_start_makes_a_token_and_listens_on_loopback(server):
    assert server.client(server.printed[1]).get("/api/account").json()["user"] == "admin"
    assert server.url.startswith("http://127.0.0.1:")
    if os.name == "posix":
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        assert not any(path.stat().st_mode & 0o077 for path in (server.data, server.data / "service.db"))


def test_a_second_server_is_refused_the_folder_and_the_port(server, command, tmp_path):
    same_folder = command("serve", "--data", server.data, "--port", 0)
    same_port = command("serve", "--data", tmp_path, "--port", server.port)
    assert (same_folder.returncode, same_port.returncode) == (2, 2)
    assert "another server" in same_folder.stderr
    assert "choose --port" in same_port.stderr


def test_everything_under_api_needs_a_token_in_the_header(server, routes, lab):
    assert len(routes) > 10
    for stranger in (server.client(), server.client("sholl_wrong")):
        for method, path in [*routes, ("get", "/api"), ("get", "/api/absent")]:
            response = stranger.request(method, path, params={"token": lab.token, "access_token": lab.token})
            assert response.status_code == 401, path


def test_revoking_takes_effect_at_once(server, lab):
    browser = server.client()
    browser.cookies = lab.post("/api/session").cookies
    assert lab.get("/api/jobs").status_code == browser.get("/api/jobs").status_code == 200
    server.accounts.revoke(lab.name)
    assert lab.get("/api/jobs").status_code == browser.get("/api/jobs").status_code == 401


def test_a_cookie_alone_changes_nothing_and_ends_on_signing_out(server, lab):
    signed_in = lab.post("/api/session")
    cookie = signed_in.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert lab.token not in cookie
    browser = server.client()
    browser.headers["Cookie"] = cookie.partition(";")[0]
    assert browser.upload(EMPTY_STUDY).status_code == 401
    browser.headers[PAGE_HEADER] = lab.name
    assert browser.post("/api/session").status_code == 403
    assert browser.delete("/api/session").status_code == 204
    assert browser.get("/api/jobs").status_code == 401


def test_a_page_cannot_act_for_whoever_signed_in_after_its_user(server, lab):
    browser, other = server.client(), server.new_user()
    browser.cookies = other.post("/api/session").cookies
    browser.headers[PAGE_HEADER] = lab.name
    assert browser.upload(EMPTY_STUDY).status_code == browser.get("/api/jobs").status_code == 401
    assert other.get("/api/jobs").json() == []


def test_a_form_that_is_under_way_ends_with_its_session(server, lab):
    browser = server.client()
    browser.cookies, browser.headers[PAGE_HEADER] = lab.post("/api/session").cookies, lab.name
    content = zipped(EMPTY_STUDY)

    def signing_out_half_way():
        yield content[:20]
        wait_for(lambda: server.accounts.disk_used(lab.name))
        assert browser.delete("/api/session").status_code == 204
        yield content[20:]

    assert browser.post("/api/jobs", content=signing_out_half_way()).status_code == 401
    assert (lab.get("/api/jobs").json(), server.accounts.disk_used(lab.name)) == ([], 0)


def test_a_person_gets_a_page_where_a_program_gets_json(server, lab):
    html = {"Accept": "text/html"}
    signed_out = server.client().get("/api/jobs/abc/report?run=2", headers=html)
    assert signed_out.status_code == 303
    assert signed_out.headers["Location"] == "../../../#next=api%2Fjobs%2Fabc%2Freport%3Frun%3D2"
    absent = lab.get("/api/jobs/abc/report", headers=html)
    assert (absent.status_code, "<p>You have no such job.</p>" in absent.text) == (404, True)


def test_scripts_have_their_type_whatever_the_system_says(database):
    """As on Windows, where another program may have registered .js as plain text."""
    for suffix in (".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", suffix)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(database, Service())), base_url="http://app")
    paths = ("/page/page.js", "/page/page.css", "/page/icon.svg", "/static-offline-docs/swagger-ui-bundle.js")
    types = [asyncio.run(client.get(path)).headers["Content-Type"].partition(";")[0] for path in paths]
    assert types == ["text/javascript", "text/css", "image/svg+xml", "text/javascript"]


def test_behind_tls_the_cookie_is_secure(lab):
    cookie = lab.post("/api/session", headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]
    assert cookie.startswith("__Host-")
    assert "Secure" in cookie


def test_the_log_is_json_and_holds_no_secrets(server, lab):
    job = lab.submit(EMPTY_STUDY, name="unpublished-drug")
    lab.get(f"/api/jobs/{lab.token}", params={"token": lab.token})
    lab.get(f"/{lab.token}")
    wait_for(lambda: any(line["event"] == "job stopped" and line["job"] == job for line in server.log()))
    request = next(line for line in server.log() if line["event"] == "request" and line["job"] == job)
    assert request.items() >= {"user": lab.name, "method": "POST", "route": "/api/jobs", "status": 201}.items()
    assert lab.token not in str(server.log())
    assert "unpublished" not in str(server.log())
