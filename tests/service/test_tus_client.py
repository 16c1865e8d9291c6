"""The uploads of the service, with a client that was written for the protocol alone."""

from tusclient.client import TusClient

from tests.service.server import TUS, counts, zipped


def test_the_protocols_own_client_sends_a_study_in_two_sittings(server, lab, stars, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    (path := tmp_path / "pilot.zip").write_bytes(zipped(stars))
    client = TusClient(f"{server.url}/api/uploads", headers={"Authorization": f"Bearer {lab.token}"})
    with path.open("rb") as file:
        first = client.uploader(file_stream=file, chunk_size=500, metadata={"filename": "Aβ pilot.zip"})
        first.upload(stop_at=1000)
        upload = first.url.rpartition("/")[2]
        assert [(one["id"], one["received"]) for one in lab.get("/api/uploads").json()] == [(upload, 1000)]
        assert lab.post("/api/jobs", params={"upload": upload}).status_code == 409
        client.uploader(file_stream=file, url=first.url, chunk_size=500).upload()

    answers = [lab.post("/api/jobs", params={"upload": upload}).json() for _ in range(2)]
    assert [(job["id"], job["name"]) for job in answers] == [(upload, "Aβ pilot")] * 2
    assert counts(lab.tables(upload)["profiles.csv"], "m5", "c1") == [9, 8, 1]
    assert (len(lab.get("/api/jobs").json()), lab.get("/api/uploads").json()) == (1, [])
    assert lab.delete(f"/api/uploads/{upload}", headers=TUS).status_code == 404
