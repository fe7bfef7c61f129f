"""Each reference against brute force, which follows the prompt's own definition."""

from collections import Counter, deque
from itertools import combinations, groupby, permutations, product
from math import comb
from random import Random

import pytest

import gym_core


def solved(name, **problem):
    environment = gym_core.make(name)
    return int(environment.solve(environment.load(problem)))


def cases(name, levels=range(4), count=15):
    environment = gym_core.make(name)
    for level, index in product(levels, range(count)):
        problem = environment.sample(level, index=index).problem
        yield problem, environment.solve(problem)


def bubble_swaps(values):
    values, swaps = list(values), 0
    for _, place in product(values, range(len(values) - 1)):
        if values[place] > values[place + 1]:
            values[place : place + 2] = values[place + 1], values[place]
            swaps += 1
    return swaps


@pytest.mark.parametrize("length", range(1, 8))
def test_the_bubble_sort_count_is_right_for_every_short_permutation(length):
    environment, later = gym_core.make("bubble_sort_count"), 0
    for values in reversed(list(permutations(range(1, length + 1)))):
        assert environment.solve(environment.load({"permutation": values})) == str(later)
        later += 2 * bubble_swaps(values) == sum(abs(v - i) for i, v in enumerate(values, 1))


def test_all_but_one_of_a_catalan_number_of_permutations_follow_the_identity():
    catalan = comb(2000, 1000) // 1001
    assert solved("bubble_sort_count", permutation=list(range(1, 1001))) == catalan - 1


def test_the_coin_games_value_is_that_of_the_whole_game_tree():
    def best(coins):
        return sum(coins) - min(best(coins[1:]), best(coins[:-1])) if coins else 0

    for problem, answer in cases("coin_game"):
        assert int(answer) == best(problem.coins)
    assert solved("coin_game", coins=[7]) == 7


def test_the_sum_of_every_other_coin_is_seldom_the_games_value():
    wins = [
        int(answer) in (sum(problem.coins[::2]), sum(problem.coins[1::2]))
        for problem, answer in cases("coin_game", range(2, 4), 50)
    ]
    assert sum(wins) < 15


def listed_digit_count(low, high, banned, modulus):
    texts = map(str, range(low, high + 1))
    return sum(str(banned) not in text and sum(map(int, text)) % modulus == 0 for text in texts)


def test_the_digit_count_is_that_of_listing_the_range():
    for problem, answer in cases("digit_count", range(2)):
        expected = listed_digit_count(problem.low, problem.high, problem.banned, problem.modulus)
        assert int(answer) == expected


def test_the_digit_count_holds_at_zero_at_powers_of_ten_and_at_banned_ends():
    rng, ends = Random(0), [0, 1, 9, 10, 33, 99, 100, 303, 339, 999, 1000]
    for low, high in product(ends, ends):
        if low <= high:
            rules = {"banned": rng.choice([1, 3, 9]), "modulus": rng.randint(2, 30)}
            expected = listed_digit_count(low, high, **rules)
            assert solved("digit_count", low=low, high=high, **rules) == expected


def test_the_count_of_subsequences_is_that_of_listing_them():
    for problem, answer in cases("distinct_subsequences"):
        sizes = range(1, len(problem.text) + 1)
        assert int(answer) == len({part for n in sizes for part in combinations(problem.text, n)})


def test_no_three_neighbouring_widths_often_hold_the_largest_rectangle():
    environment, wins = gym_core.make("histogram_rectangle"), Counter()
    for seed in range(200):
        sample = environment.sample(5, seed=seed)
        heights, area = sample.problem.heights, int(environment.extract(sample.reference))
        stretches = combinations(range(len(heights) + 1), 2)
        widths = {b - a for a, b in stretches if min(heights[a:b]) * (b - a) == area}
        wins.update({width - offset for width in widths for offset in range(3)})
    assert wins[2] < 5
    assert max(wins.values()) < 64


def test_the_rectangle_is_the_largest_over_every_stretch_of_bars():
    def largest(heights):
        stretches = combinations(range(len(heights) + 1), 2)
        return max(min(heights[left:right]) * (right - left) for left, right in stretches)

    for problem, answer in cases("histogram_rectangle", [0, 1, 10]):
        assert int(answer) == largest(problem.heights)
    for heights in product(range(3), repeat=4):
        assert solved("histogram_rectangle", heights=heights) == largest(heights)


def test_the_survivor_is_that_of_counting_the_circle_out():
    for problem, answer in cases("josephus", range(6)):
        circle = deque(range(1, problem.people + 1))
        circle.rotate(1 - problem.start)
        while len(circle) > 1:
            circle.rotate(-problem.step)
            circle.pop()
        assert int(answer) == circle[0]


@pytest.mark.parametrize("people", [1, 2, 41, 2**40, 10**15])
def test_with_a_step_of_two_the_survivor_is_the_size_with_its_top_bit_moved_last(people):
    assert solved("josephus", people=people, step=2) == int(f"{people:b}"[1:] + "1", 2)


def test_the_count_of_paths_is_that_of_walking_each_and_never_zero():
    def walks(rows, row=0, column=0):
        if len(rows) in (row, column) or rows[row][column] == "#":
            return 0
        if row == column == len(rows) - 1:
            return 1
        return walks(rows, row + 1, column) + walks(rows, row, column + 1)

    for problem, answer in cases("lattice_paths"):
        assert int(answer) == walks(problem.rows) > 0


def test_an_open_grid_has_a_binomial_of_paths_and_a_blocked_corner_has_none():
    assert solved("lattice_paths", rows=["." * 40] * 25) == comb(39 + 24, 24)
    assert solved("lattice_paths", rows=["#.", ".."]) == 0
    assert solved("lattice_paths", rows=["..", ".#"]) == 0


def test_the_range_sums_are_those_of_obeying_the_prompt_cell_by_cell():
    environment = gym_core.make("range_queries")
    for problem, answer in cases("range_queries", [0, 3, 12]):
        first, _, *lines, _ = environment.prompt(problem).splitlines()
        cells, sums = dict(enumerate(map(int, first.split(":")[1].split()), 1)), []
        for line in lines:
            numbers = [int("".join(run)) for digit, run in groupby(line, str.isdigit) if digit]
            if line.startswith("Add"):
                value, left, right = numbers
                cells |= {place: cells[place] + value for place in range(left, right + 1)}
            elif line.startswith("Set"):
                left, right, value = numbers
                cells |= dict.fromkeys(range(left, right + 1), value)
            else:
                sums.append(sum(cells[place] for place in range(numbers[0], numbers[1] + 1)))
        assert list(map(int, answer.split())) == sums
