"""A language model plays by text, through `transformers`, and its result is saved."""

import argparse

from transformers import pipeline

from solitaire_agents import compare, evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game", nargs="?", default="needle-mini")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder")
parser.add_argument("--deals", default="10001-10020")
parser.add_argument("--start", default="Move:", help="words that each reply starts with")
parser.add_argument("--tokens", type=int, default=8, help="the most that a reply adds to those")
parser.add_argument("--retries", type=int, default=1)
parser.add_argument("--json", default="language-model.json")
flags = parser.parse_args()

generate = pipeline("text-generation", flags.model, dtype="float32")


def reply(prompt):
    """A small model recites the rules unless its answer is begun for it."""
    chat = [{"role": "user", "content": prompt}]
    chat += [{"role": "assistant", "content": flags.start}] * bool(flags.start)
    [answer] = generate(chat, max_new_tokens=flags.tokens, do_sample=False)
    return answer["generated_text"]  # a conversation, whose last message is the reply


result = evaluate(
    lambda prompts: [reply(prompt) for prompt in prompts],
    flags.game,
    deals=flags.deals,
    observation="text",
    retries=flags.retries,
    name=flags.model,
    search="none",
    progress=True,
    journal=f"{flags.json}.partial",
)
result.save(flags.json)
print(compare([result], against=["random"]), result.losses)
