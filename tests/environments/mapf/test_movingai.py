from pathlib import Path

import pytest

import gym_core
from gym_core import InputError
from run_folders import events, rehearse

MAP = "type octile\nheight 3\nwidth 4\nmap\n.@..\n..T.\nG...\n"
TRIPS = [(0, 0, 3, 0), (3, 2, 0, 2), (0, 1, 1, 1), (2, 0, 3, 1), (1, 2, 2, 2)]
SCEN = "version 1\n" + "".join(
    "0\tsmall.map\t4\t3\t{}\t{}\t{}\t{}\t1.4\n".format(*t) for t in TRIPS
)


def boards(map=MAP, scen=SCEN, **settings):
    for name, text in (("maps/small.map", map), ("scen/small.scen", scen)):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())
    environment = gym_core.make("movingai", path="scen/small.scen", **settings)
    return [environment.dump(board) for _, board in environment.benchmark()]


def test_x_is_the_column_a_map_is_made_square_and_each_board_gets_its_optimum():
    first, *others = boards(agents=1)
    assert first == {
        "size": 4,
        "holes": [[0, 1], [1, 2], [3, 0], [3, 1], [3, 2], [3, 3]],
        "starts": [[0, 0]],
        "goals": [[0, 3]],
        "objective": "sum_of_costs",
        "optimal_cost": 7,  # down two, right three and up two
    }
    assert [board["optimal_cost"] for board in others] == [3, 1, 2, 1]
    assert [board["starts"] for board in boards()] == [[[0, 0], [2, 3]], [[1, 0], [0, 2]]]


def test_files_from_windows_or_with_spaces_give_the_same_boards():
    windows = (
        "\ufeff" + text.replace("\n", "\r\n").replace("\t", " ") + "\r\n" for text in (MAP, SCEN)
    )
    assert boards(*windows) == boards()


@pytest.mark.parametrize(
    ("map", "scen", "message"),
    [
        (MAP.replace("width 4", "width 512"), SCEN, "is 512×3, and the limit is 32×32"),
        (MAP.replace("..T.", "..T"), SCEN, "small.map, line 6: should be 4 of"),
        (MAP.replace("..T.", ".x.."), SCEN, "small.map, line 6"),
        (MAP.replace("G...\n", ""), SCEN, "has 2 rows, and its header says 3"),
        (
            MAP.replace(".@", "@@"),
            SCEN,
            r"small.scen, line 2: agent 0's start \(0,0\) is on a hole",
        ),
        (MAP, SCEN + "0 small.map 4\n", "small.scen, line 7: should be a bucket"),
        (MAP, SCEN.replace("\t4\t3", "\t8\t8"), "its map is 4×3, and not 8×8"),
        (MAP, SCEN.replace("small", "other"), "is for other.map, which is not near it"),
    ],
)
def test_a_bad_file_names_the_cause(map, scen, message):
    with pytest.raises(InputError, match=message):
        boards(map, scen)


def test_boards_are_trained_on_scored_as_a_benchmark_and_written_as_lines(cli):
    boards()
    entry = {"name": "movingai", "settings": {"path": "scen", "agents": [1, 2]}}
    rehearse(environments="mapf", eval={"problems": 2, "benchmarks": [entry]})
    assert events()[0]["sets"]["movingai"]["problems"] == 7
    assert rehearse("on", environments=[entry])["errors"] == {}
    lines = cli("benchmark", "movingai", "-p", "path=scen", "--json").lines
    mapf = gym_core.make("mapf")
    assert [mapf.score(line["problem"], line["reference"]).correct for line in lines] == [True] * 2
