import random

from sinan.text.caching import Cache


def test_it_keeps_no_more_than_its_bound_and_what_is_in_use_stays():
    chance, cache, latest = random.Random(0), Cache(1000), {}
    cache.put("in use", 10, 10)
    for _ in range(2000):
        key, size = chance.randrange(100), chance.choice([1, 20, 90, 600])
        cache.put(key, size, size)
        latest[key] = size
        assert cache.get("in use") == 10
        assert cache.get(key // 2) in (None, latest.get(key // 2))
        assert sum(size for size, _ in [*cache.newer.values(), *cache._older.values()]) <= 1000


def test_entries_that_nearly_fill_it_are_all_kept_when_they_are_used_in_turn():
    cache, missed = Cache(1000), []
    for key in [*range(100, 350), *[*range(95)] * 5]:
        if cache.get(key) is None:
            missed.append(key)
            cache.put(key, "kept", 10)

    assert missed[250:] == [*range(95)]
