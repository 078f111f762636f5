"""The name under which a repository's memories are kept."""

import pytest

from sinan.cli.git_repository import is_within, name_of, repository_of
from sinan.text.scope import parse_scope

SHOP = "git.example/acme/shop"


@pytest.mark.parametrize(
    "remote",
    [
        "https://git.example/acme/shop",
        "https://ci:hunter2@Git.Example:8443/Acme/Shop.git/",
        "https://me@mail.example:hun@ter2@git.example/acme/shop.git",
        "https://git.example/acme/shop.git?token=hunter2",
        "ssh://git@git.example:2222/acme/shop.git",
        "git@git.example:acme/shop.git",
        "git.example:/acme/shop",
    ],
)
def test_every_address_of_a_repository_gives_one_name(repository, remote):
    assert repository_of(repository("any", remote)) == SHOP


@pytest.mark.parametrize(
    "remote",
    [
        "https://hunter2:a/b@git.example/shop",
        "https://hunter2:12/34@git.example/shop",
        "ext::ssh -o key=hunter2 git.example",
        "/gone/hunter2",
    ],
)
def test_an_address_that_is_not_understood_is_not_used(repository, remote):
    assert repository_of(repository("shop", remote)).startswith("shop-")


@pytest.mark.parametrize("remote", [None, f"https://{SHOP}"])
def test_folders_worktrees_and_clones_have_their_repositorys_name(repository, git, remote):
    main = repository("shop", remote)
    git(main, "commit", "--allow-empty", "-m", "First")
    git(main, "worktree", "add", "../branch")
    git(main, "clone", ".", "../clone")
    (main / "src").mkdir()

    names = {repository_of(main / each) for each in (".", "src", "../branch", "../clone")}

    assert len(names) == 1
    assert names != {repository_of(repository("other/shop"))}


def test_a_stated_name_wins_and_any_name_fits_a_scope(repository, git, tmp_path):
    fork = repository("fork", "https://git.example/me/shop")
    git(fork, "config", "sinan.repository", SHOP)
    odd = tmp_path / "商店; env=prod, a=b"
    odd.mkdir()

    assert repository_of(fork) == SHOP
    assert len(parse_scope(f"repo={repository_of(odd)}").premises) == 1
    assert name_of(repository_of(odd)) == repository_of(odd)


def test_a_team_holds_only_whole_parts_of_a_name():
    owners = ["git.example", "git.example/acme", SHOP, "git.example/ac", "git.example/acme/sh"]

    assert [is_within(SHOP, owner) for owner in owners] == [True, True, True, False, False]
