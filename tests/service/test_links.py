"""Read-only links to one report."""

import time

import pytest


@pytest.fixture
def job(lab, stars):
    job = lab.submit(stars)
    lab.wait(job)
    return job


def link_to(lab, job, **body):
    return lab.post(f"/api/jobs/{job}/links", json=body).raise_for_status().json()


def test_a_link_gives_one_report_and_nothing_else_until_it_is_revoked(server, lab, job):
    stranger, link, other = server.client(), link_to(lab, job), link_to(lab, job)
    report = stranger.get(link["path"])
    assert report.text == lab.get(f"/api/jobs/{job}/report").text
    assert report.headers["content-security-policy"].startswith("sandbox;")
    assert report.headers["referrer-policy"] == "no-referrer"
    secret = link["path"].rpartition("/")[2]
    assert server.client(secret).get(f"/api/jobs/{job}").status_code == 401
    assert secret not in str(server.log()) + lab.get(f"/api/jobs/{job}/links").text
    assert secret not in str([tuple(row) for row in server.database.query("SELECT * FROM shares")])

    lab.set_up(job, settings={"rings": {"step": "5"}})
    lab.run(job)
    assert stranger.get(link["path"]).text == report.text != lab.get(f"/api/jobs/{job}/report").text

    assert lab.delete(f"/api/jobs/{job}/links/{link['id']}").status_code == 204
    assert [stranger.get(one["path"]).status_code for one in (link, other)] == [404, 200]
    lab.delete(f"/api/jobs/{job}")
    assert stranger.get(other["path"]).status_code == 404


def test_a_link_ends_by_itself_and_with_its_token(server, lab, job):
    brief, lasting = link_to(lab, job, days=1e-6), link_to(lab, job)
    time.sleep(0.1)
    assert [link["id"] for link in lab.get(f"/api/jobs/{job}/links").json()] == [lasting["id"]]
    assert lab.post(f"/api/jobs/{job}/links", json={"days": 366}).status_code == 400
    expired = server.client().get(brief["path"], headers={"Accept": "text/html"})
    assert (expired.status_code, "<p>This link has expired" in expired.text) == (404, True)
    server.accounts.revoke(lab.name)
    assert server.client().get(lasting["path"]).status_code == 404
