"""How often the quality page singles out a careless simulated annotator, or a sound one."""

import random

from labeler.service.quality.agreement import Agreement

RUNS = 500
ITEMS = (30, 100, 300)
TEAMS = [(0.3, 0.03, 0.03), (0.3, 0.1, 0.1), (0.1,) * 3, (0.1,) * 10]
"""Each annotator's share of wrong answers, with two classes."""


def singled_out(team: tuple[float, ...], answers: int, items: int, seed: int) -> set[int]:
    chance, people = random.Random(seed), range(len(team))
    agreement = Agreement(
        {user: int(chance.random() < team[user]) for user in chance.sample(people, answers)}
        for _ in range(items)
    )
    return {
        user
        for user in people
        if agreement.of(user).clearly_below(agreement.apart_from(user), len(team))
    }


def main() -> None:
    print("wrong answers | answers per item | runs that name the worst alone or, of equals, anyone")
    for team in TEAMS:
        for answers in (2, 3):
            cells = []
            for items in ITEMS:
                runs = [singled_out(team, answers, items, seed) for seed in range(RUNS)]
                hits = runs.count({0}) if team[0] > team[1] else sum(map(bool, runs))
                cells.append(f"{items} items: {hits / RUNS:.0%}")
            print(team, answers, *cells, sep=" | ")


if __name__ == "__main__":
    main()
