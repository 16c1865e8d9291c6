from shollkit.study.cache import code_digest


def test_new_weights_outdate_the_cache_and_compiled_code_does_not(tmp_path):
    (tmp_path / "tracing/detect/__pycache__").mkdir(parents=True)
    (tmp_path / "tracing/detect/network.onnx").write_bytes(b"one")
    before = code_digest(tmp_path)
    (tmp_path / "tracing/detect/__pycache__/network.pyc").write_bytes(b"compiled")
    assert code_digest(tmp_path) == before
    (tmp_path / "tracing/detect/network.onnx").write_bytes(b"two")
    assert code_digest(tmp_path) != before
