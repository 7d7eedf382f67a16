"""The compile cache, threads, and running with no compiler."""

import errno
import importlib.util
from unittest import mock

import numba
import numpy as np
import pytest

from solitaire_env.runtime import cache, threads
from support import python


def add_one(number):
    return number + 1


def compiles(folder, argument=1):
    """Whether a new process would have to compile."""
    kernel = cache.use_cache(numba.njit(add_one), folder)
    assert kernel(argument) == argument + 1
    return not kernel.stats.cache_hits


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"", lambda data: data[:-99], lambda data: data[:999] + bytes(500) + data[1499:]],
)
def test_a_damaged_file_costs_one_compile(tmp_path, spoil):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    [file] = tmp_path.iterdir()
    file.write_bytes(spoil(file.read_bytes()))
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_a_full_disk_or_no_folder_costs_a_compile(tmp_path):
    with mock.patch("solitaire_env.files.fsync", side_effect=OSError(errno.ENOSPC, "full")):
        assert compiles(tmp_path)
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")


def test_signatures_share_no_file_so_processes_cannot_mix_them_up(tmp_path):
    assert compiles(tmp_path, 1)
    [first] = tmp_path.iterdir()
    before = first.stat().st_ino
    assert compiles(tmp_path, 1.5)
    assert len(list(tmp_path.iterdir())) == 2 and first.stat().st_ino == before
    assert not compiles(tmp_path, 1) and not compiles(tmp_path, 1.5)


def test_the_folder_follows_every_source_file(tmp_path):
    before = cache.cache_folder([tmp_path])
    (tmp_path / "callee.py").write_text("LIMIT = 1")
    assert cache.cache_folder([tmp_path]) != before


@pytest.mark.skipif(not importlib.util.find_spec("grimp"), reason="import-linter is not installed")
def test_compiled_code_imports_only_what_its_cache_follows():
    import grimp

    graph = grimp.build_graph(
        "solitaire_env", "solitaire_agents", exclude_type_checking_imports=True, cache_dir=None
    )
    followed = (
        "solitaire_env.cards",
        "solitaire_env.runtime",
        "solitaire_env.errors",
        "solitaire_env.files",
    )
    for added in (
        ("solitaire_env.engine",),
        (
            "solitaire_agents.networks.card_graph.compiled",
            "solitaire_agents.networks.card_graph.layout",
        ),
        ("solitaire_agents.search.compiled",),
    ):
        followed += added
        modules = [module for module in graph.modules if module.startswith(added)]
        imported = {
            one for module in modules for one in graph.find_modules_directly_imported_by(module)
        }
        assert imported and not [one for one in imported if not one.startswith(followed)]


def test_the_envs_run_as_plain_python():
    code = """import hashlib, warnings, gymnasium as gym, solitaire_env
warnings.simplefilter("error")
seen = hashlib.sha256()
for name, observation in ("SimpleSimon-v0", "features"), ("FreeCell-v0", "grid"):
    options = {"observation": observation, "prune": True, "reward": "shaped"}
    options["max_episode_steps"] = 6
    for env in gym.make(name, **options), gym.make_vec(name, 2, **options):
        info = env.reset(seed=0)[1]
        for _ in range(9):
            shown, reward, *_, info = env.step(info["action_mask"].argmax(axis=-1))
            seen.update(shown.tobytes() + f"{reward} {info['deal']}".encode())
simulator = solitaire_env.Simulator("needle")
print(seen.hexdigest(), simulator.keys(simulator.deal([1])))"""
    assert python(code, NUMBA_DISABLE_JIT="1") == python(code)


def test_batches_of_every_size_share_one_pool():
    pools = [threads.thread_pool("sizes", size) for size in np.arange(31, 0, -1).tolist()]
    assert len(set(pools)) == 1 and threads.thread_pool("sizes", 32) not in pools


@pytest.mark.parametrize(("given", "cores"), [("", 8), ("1", 1), ("64", 8), ("4,2", 8)])
def test_only_the_cores_given_are_used(monkeypatch, given, cores):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)  # which heeds a container's quota
    monkeypatch.setenv("OMP_NUM_THREADS", given)
    assert threads.usable_cores.__wrapped__() == cores
