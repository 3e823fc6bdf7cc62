"""Whether open sites join the top of a square lattice to its bottom."""

import random
import sys

SIDE = 64

chance = float(sys.argv[1])
dice = random.Random(int(sys.argv[2]))
unvisited = {(row, column) for row in range(SIDE) for column in range(SIDE) if dice.random() < chance}
frontier = [(-1, column) for column in range(SIDE)]
spans = False
while frontier and not spans:
    row, column = frontier.pop()
    spans = row == SIDE - 1
    reached = unvisited & {(row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)}
    unvisited -= reached
    frontier.extend(reached)
print(f"spans: {spans}")
