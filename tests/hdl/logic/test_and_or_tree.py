import numpy as np
import pytest
from cell_support import OSU, edited_library

from stochadc.hdl.logic.cells.and_or_tree import MOST_WAYS, and_or_trees
from stochadc.hdl.logic.liberty import read_liberty


def output_of(tree, pairs):
    """By the cells' own Liberty functions. It takes its bits and selects from `pairs`."""
    inputs = [value for _ in range(tree.products) for value in next(pairs)]
    inputs += [output_of(branch, pairs) for branch in tree.branches]
    return tree.cell.functions[tree.cell.outputs[0]](dict(zip(tree.cell.inputs, inputs, strict=True))) & 1


@pytest.mark.parametrize("active_low", [False, True])
@pytest.mark.parametrize("banned", [(), ("AOI22X1", "NAND3X1"), ("AOI22X1", "OAI22X1", "AOI21X1", "NOR3X1")])
def test_every_tree_is_an_or_of_ands(tmp_path, banned, active_low):
    changes = ((f"cell ({name}) {{", f"cell ({name}) {{ dont_use : true;") for name in banned)
    trees = and_or_trees(read_liberty(edited_library(tmp_path, *changes)), active_low)
    assert list(trees) == list(range(1, MOST_WAYS + 1))
    for ways, tree in trees.items():
        pairs = (np.random.default_rng(ways).random((ways, 2, 300)) < (2 * ways) ** -0.5).astype(int)
        assert output_of(tree, iter(pairs ^ active_low)).tolist() == pairs.all(axis=1).any(axis=0).tolist()


def test_the_areas_are_those_found_by_hand():
    trees = and_or_trees(read_liberty(OSU))
    aoi22, nand2, nand3, nor2 = 40, 24, 36, 24
    assert trees[4].area == 2 * aoi22 + nand2
    assert trees[6].area == 3 * aoi22 + nand3
    assert trees[14].area == 7 * aoi22 + 2 * nand3 + nor2 + nand2
