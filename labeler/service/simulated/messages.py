"""Made-up messages to a shop's help desk, put together from parts."""

import random

MEANINGS = {
    "delivery": "asks where an order is, or when it will come",
    "refund": "wants to send something back, or to get money back",
    "damage": "reports that something is broken or does not work",
    "account": "has trouble signing in, or wants to change personal details",
    "payment": "was charged wrongly, or could not pay",
    "advice": "asks about a product before buying it",
}
_THINGS = ("lamp", "kettle", "backpack", "desk", "speaker", "tent", "blender", "camera", "heater")
_DAYS = ("on Monday", "last week", "ten days ago", "yesterday", "before the holidays")
_OPENINGS = ("", "", "Hello, ", "Hi, ", "Good morning, ", "Sorry to bother you, but ")
_CLOSINGS = ("", "", "", " Thanks.", " Please help.", " Can you look into it?", " It is urgent.")
_SENTENCES = {
    "delivery": (
        "the {thing} that I ordered {day} has still not come.",
        "the tracking page for my {thing} has not changed in days.",
        "when will the {thing} be sent out?",
        "the courier says my {thing} was left at the door, yet nothing is there.",
        "could the {thing} reach me by Friday?",
    ),
    "refund": (
        "the {thing} is not what I expected, and I would like to return it.",
        "I posted the {thing} back {day} and am still waiting for my money.",
        "how do I get a return label for the {thing}?",
        "please cancel the {thing} and pay me back.",
        "I no longer need the {thing} that I bought {day}.",
    ),
    "damage": (
        "the {thing} came with a crack down one side.",
        "my {thing} stopped working {day}.",
        "a part of the {thing} snapped off the first time I used it.",
        "the box was crushed and the {thing} inside is dented.",
        "the {thing} smells burnt and falls apart.",
    ),
    "account": (
        "I asked for a new password {day} and no email came.",
        "I am locked out, so I cannot see my order for the {thing}.",
        "I moved house {day} and need to change my address.",
        "please delete my profile and everything you store about me.",
        "the sign-in code has been refused since I changed phones {day}.",
    ),
    "payment": (
        "I was charged twice for the {thing}.",
        "my card was declined when I tried to buy the {thing} {day}.",
        "the invoice for the {thing} is higher than the price you showed.",
        "my voucher was not taken off the total for the {thing}.",
        "money left my bank {day}, but the order says unpaid.",
    ),
    "advice": (
        "does the {thing} come in other colours?",
        "how heavy is the {thing}?",
        "which {thing} would you recommend as a present?",
        "will the {thing} be back in stock soon?",
        "is the {thing} safe for children to use?",
    ),
}


def messages(draws: int = 1200) -> dict[str, str]:
    """Each different text that was drawn, with its class."""
    chance, made = random.Random(0), {}
    for label in chance.choices(list(MEANINGS), k=draws):
        parts = {"thing": chance.choice(_THINGS), "day": chance.choice(_DAYS)}
        text = chance.choice(_OPENINGS) + chance.choice(_SENTENCES[label]).format(**parts)
        made[text[0].upper() + text[1:] + chance.choice(_CLOSINGS)] = label
    return made
