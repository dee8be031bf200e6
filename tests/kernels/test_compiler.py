import numba
import pytest

from howsure.kernels.compiler import kernel


def triple(x):
    return 3 * x


def zero_the_middle(path):
    content = path.read_bytes()
    third = len(content) // 3
    path.write_bytes(content[:third] + bytes(200) + content[third + 200 :])


def replace_with_folder(path):
    """It can be neither read nor written, even by an administrator."""
    path.unlink()
    path.mkdir()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(triple)(2) == 6
    return tmp_path


def is_cached():
    fresh = kernel(triple)
    assert fresh(5) == 15
    return bool(fresh.stats.cache_hits)


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        lambda path: path.write_bytes(b"not a pickle"),
        zero_the_middle,
    ],
)
def test_a_damaged_cache_is_compiled_again_and_mended(cache, files, damage):
    assert is_cached()
    [path] = cache.rglob(files)
    damage(path)
    assert not is_cached()
    assert is_cached()


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_cache_that_cannot_be_written_is_done_without(cache, files):
    [path] = cache.rglob(files)
    replace_with_folder(path)
    assert not is_cached()
