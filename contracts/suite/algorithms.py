"""Reference programs for the cases on algorithms. Usage: algorithms.py FUNCTION VALUE."""

import json
import math
import sys


def search(most: int) -> dict[str, float]:
    def probes(n: int, key: int) -> int:
        low, high, count = 0, n - 1, 1
        while (middle := (low + high) // 2) != key:
            low, high = (middle + 1, high) if middle < key else (low, middle - 1)
            count += 1
        return count

    return {"excess": max(probes(n, key) - n.bit_length() for n in range(1, most + 1) for key in range(n))}


def change(coins: list[int], most: int) -> dict[str, float]:
    fewest, greedy = [0], [0]
    for amount in range(1, most + 1):
        fitting = [coin for coin in coins if coin <= amount]
        fewest.append(1 + min(fewest[amount - coin] for coin in fitting))
        greedy.append(1 + greedy[amount - max(fitting)])
    return {"excess": max(used - needed for used, needed in zip(greedy, fewest))}


def odd_coins(most: int) -> dict[str, float]:
    return change([1, 3, 4], most)


def usual_coins(most: int) -> dict[str, float]:
    return change([1, 5, 10, 25], most)


def fermat(most: int) -> dict[str, float]:
    passing = (n for n in range(3, most + 1, 2) if pow(2, n - 1, n) == 1)
    return {"composites": sum(any(n % d == 0 for d in range(3, math.isqrt(n) + 1)) for n in passing)}


def euclid(most: int) -> dict[str, float]:
    def divisions(a: int, b: int) -> int:
        return 0 if b == 0 else 1 + divisions(b, a % b)

    return {"excess": max(divisions(a, b) - 5 * len(str(b)) for a in range(1, most + 1) for b in range(1, a + 1))}


def quicksort(n: int) -> dict[str, float]:
    """A sorted list is the worst one."""

    def comparisons(items: list[int]) -> int:
        if not items:
            return 0
        pivot, *rest = items
        return len(rest) + comparisons([x for x in rest if x < pivot]) + comparisons([x for x in rest if x > pivot])

    return {"share": comparisons(list(range(n))) / (2 * n * math.log2(n))}


print(json.dumps(globals()[sys.argv[1]](json.loads(sys.argv[2]))))
