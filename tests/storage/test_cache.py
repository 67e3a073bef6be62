from toxigen_assets.storage.cache import Cache, in_chunks


def fill(cache, texts, compute=str.upper):
    return cache.fill("Shouting", "a", texts, in_chunks(lambda chunk: map(compute, chunk), 2))


def test_rows_that_nothing_asked_for_are_erased(tmp_path):
    fill(Cache(tmp_path / "rows"), ["kept", "deleted comment"])
    cache = Cache(tmp_path / "rows")
    fill(cache, ["kept"])
    fill(cache, ["new"])
    cache.keep_only_used()
    assert b"DELETED COMMENT" not in cache.path.read_bytes()
    assert fill(cache, ["kept", "new", "deleted comment"], len) == ["KEPT", "NEW", 15]
