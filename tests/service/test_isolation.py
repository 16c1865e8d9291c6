"""Every route keeps labs apart. They come from the OpenAPI description, so a new one fails until it has a case."""

import json
from types import SimpleNamespace

import pytest

from tests.service.server import PART, TUS, files_of, unzipped, zipped
from tests.study.studies import image_study

SECRET = "unpublished"
PUBLIC = {("get", "/healthz"), ("get", "/shared/{secret}")}


def requests_with(ids):
    """For each route, a request that the owner of these things would have answered."""
    job = "/api/jobs/{job_id}"
    return {
        ("get", "/api/account"): {},
        ("get", "/api/settings"): {},
        ("get", "/api/jobs"): {},
        ("get", "/api/uploads"): {},
        ("post", "/api/session"): {},
        ("delete", "/api/session"): {},
        ("post", "/api/uploads"): {"headers": TUS | {"Upload-Length": "1"}},
        ("get", "/api/folders"): {"params": {"path": ids["folder"]}},
        ("post", "/api/jobs/from-folder"): {"json": {"folder": ids["folder"], "start": "never"}},
        ("head", "/api/uploads/{uuid}"): {"headers": TUS},
        ("patch", "/api/uploads/{uuid}"): {"headers": PART | {"Upload-Offset": ids["size"]}, "content": b""},
        ("post", "/api/jobs"): {"params": {"upload": ids["uuid"], "start": "never"}},
        ("delete", "/api/uploads/{uuid}"): {"headers": TUS},
        ("get", job): {},
        ("get", f"{job}/runs"): {},
        ("get", f"{job}/report"): {},
        ("get", f"{job}/figure.svg"): {},
        ("get", f"{job}/results.zip"): {},
        ("get", f"{job}/links"): {},
        ("post", f"{job}/links"): {"json": {"days": 1}},
        ("delete", f"{job}/links/{{link_id}}"): {},
        ("get", f"{job}/cells"): {},
        ("get", f"{job}/cells/{{cell_id}}"): {},
        ("put", f"{job}/cells/{{cell_id}}/verdict"): {"json": {"verdict": "accepted"}},
        ("get", f"{job}/picture"): {"params": {"file": "WT/m0/c0.tif"}},
        ("get", f"{job}/setup"): {},
        ("put", f"{job}/setup"): {"json": {"settings": {"rings": {"step": "5"}}}},
        ("post", f"{job}/keep"): {},
        ("post", f"{job}/files"): {"params": {"upload": ids["uuid"]}},
        ("post", f"{job}/trial"): {},
        ("post", f"{job}/run"): {},
        ("post", f"{job}/cancel"): {},
        ("post", f"{job}/resume"): {},
        ("delete", job): {},
    }


def ask(client, route, ids):
    return client.request(route[0], route[1].format(**ids), **requests_with(ids)[route])


def whole_upload(lab):
    content = zipped({f"{SECRET}.txt": b"x"})
    lab.send_part(upload := lab.begin_upload(len(content)), 0, content).raise_for_status()
    return {"uuid": upload, "size": str(len(content))}


def furnished(server, folder, name):
    """A lab with one of everything, and the ids that reach those."""
    lab = server.new_user()
    server.accounts.grant(lab.name, image_study(folder))
    job = lab.submit(files_of(folder), name=name)
    assert lab.wait(job)["state"] == "done"
    link = lab.post(f"/api/jobs/{job}/links").json()["id"]
    ids = {"job_id": job, "link_id": link, "cell_id": lab.cells(job)["cells"][0]["id"], "folder": str(folder)}
    return SimpleNamespace(client=lab, ids=ids | whole_upload(lab))


@pytest.fixture(scope="module")
def labs(server, tmp_path_factory):
    return [furnished(server, tmp_path_factory.mktemp(name), name) for name in (SECRET, "other")]


@pytest.fixture(scope="module")
def routes(server):
    paths = server.client().get("/openapi.json").json()["paths"]
    return {(method, path) for path, methods in paths.items() for method in methods} - PUBLIC


def all_that_it_sees(server, lab):
    job = lab.ids["job_id"]
    paths = ("account", "uploads", "jobs", *(f"jobs/{job}/{part}" for part in ("links", "cells", "setup", "runs")))
    return [lab.client.get(f"/api/{path}").json() for path in paths], files_of(server.folder_of(job))


def test_every_route_has_a_case(routes, labs):
    assert routes == requests_with(labs[0].ids).keys()


def test_no_route_tells_or_changes_anything_of_another_lab(server, routes, labs):
    """Each id in turn is the other lab's, among ids of one's own. The answer is the one for an id that never was."""
    north, south = labs
    before = all_that_it_sees(server, north)
    made_up = dict.fromkeys(north.ids, "0" * 24) | {"folder": north.ids["folder"] + "-absent", "size": "0"}
    for route in sorted(routes):
        used = [name for name in north.ids if name != "size" and _depends_on(route, name, south.ids, made_up)]
        for names in [[name] for name in used] + [used] * (len(used) > 1):
            real, unreal = (
                ask(south.client, route, south.ids | {name: ids[name] for name in names})
                for ids in (north.ids, made_up)
            )
            assert real.status_code in (403, 404), (route, names)
            assert (real.status_code, real.text) == (unreal.status_code, unreal.text), (route, names)
        if not used:
            answer = ask(south.client, route, south.ids).raise_for_status()
            told = answer.text + json.dumps(dict(answer.headers))
            assert not any(word in told for word in (north.client.name, north.ids["job_id"], north.ids["uuid"])), route
            assert north.ids["folder"] not in told, route
    assert all_that_it_sees(server, north) == before


def _depends_on(route, name, ids, others):
    changed = ids | {name: others[name]}
    return f"{{{name}}}" in route[1] or requests_with(ids)[route] != requests_with(changed)[route]


@pytest.mark.parametrize("field", ["table", "labels"])
def test_a_set_up_cannot_name_another_labs_file(server, labs, field):
    north, south = labs
    theirs = next(server.folder_of(north.ids["job_id"]).rglob("cells.csv"))
    job = south.ids["job_id"]
    for path in (str(theirs), "../../../" + "/".join(theirs.parts[-4:])):
        assert "leads outside" in south.client.set_up(job, **{field: path})["problem"]
        assert "leads outside" in south.client.get(f"/api/jobs/{job}/picture", params={"file": path}).json()["detail"]
        assert south.client.post(f"/api/jobs/{job}/files", params={"into": path}).status_code == 400
    south.client.set_up(job)


def test_each_case_succeeds_for_its_owner(labs):
    """Else a refusal above could be for some other reason than whose the thing is."""
    lab, ids = labs[0].client, labs[0].ids
    assert any(
        name.endswith("study.toml") for name in unzipped(lab.get(f"/api/jobs/{ids['job_id']}/results.zip").content)
    )
    for route in requests_with(ids):
        if route[1].endswith(("/trial", "/run")):
            lab.wait(ids["job_id"])
        response = ask(lab, route, ids | (whole_upload(lab) if _depends_on(route, "uuid", ids, {"uuid": ""}) else {}))
        assert response.is_success, (route, response.text)
