import json


def test_demo_is_right_at_each_kind_of_end(cli):
    result = json.loads(cli("demo", "--json").out)
    assert result["returns"] == [0.5, 3, 8, -0.5, 1, 4, 0, 2]
    assert result["advantages"] == [-0.875, 0.5, 2, -1.3125, -1.25, 1, -1, 0]


def test_demo_tells_what_a_mistaken_loop_gives(cli):
    assert "an advantage of -4 instead of 1." in cli("demo").out
    assert "-1 + 0.9 * 10 = 8." in cli("demo", "--gamma", 0.9).out
    assert cli("demo", "--gamma", 2).code == 2
