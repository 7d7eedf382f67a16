"""Teach a language model puzzles with TRL: supervised steps, and then GRPO on the proved reward."""

import argparse
import random

from datasets import Dataset
from transformers import pipeline
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from solitaire_agents import load_puzzles, puzzle_reward

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("game")
parser.add_argument("puzzles", help="a file from `solitaire-env puzzles`")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder")
parser.add_argument("--sft-steps", type=int, default=350)
parser.add_argument("--grpo-steps", type=int, default=50)
parser.add_argument("--tested", type=int, default=300, help="how many of the test puzzles")
parser.add_argument("--out", default="runs/language-model")
flags = parser.parse_args()
rng, tokens = random.Random(0), 12


def prepared(puzzle):
    """The rules are four fifths of a prompt, and a small model learns them from examples anyway."""
    position = puzzle["prompt"][0]["content"].rpartition("\n\n")[2]
    answer = f"<answer>{rng.choice(puzzle['winning'])}</answer>"
    return puzzle | {
        "prompt": [{"role": "user", "content": position}],
        "completion": [{"role": "assistant", "content": answer}],
    }


def report(stage, model):
    generate = pipeline("text-generation", model, dtype="float32")
    answers = generate(list(test["prompt"]), max_new_tokens=tokens, do_sample=False, batch_size=16)
    replies, columns = [answer["generated_text"] for [answer] in answers], test.to_dict()
    legal = [puzzle["winning"] + puzzle["losing"] for puzzle in test]
    wins, plays = (puzzle_reward(replies, **columns | more) for more in ({}, {"winning": legal}))
    print(
        f"{stage}: {sum(plays):.0f} legal and {sum(wins):.0f} winning, of {len(test)}", flush=True
    )


train = Dataset.from_list([*map(prepared, load_puzzles(flags.game, flags.puzzles))])
test = Dataset.from_list([*map(prepared, load_puzzles(flags.game, "test")[: flags.tested])])
shared = {"output_dir": flags.out, "save_strategy": "no", "gradient_checkpointing": False}
shared |= {"bf16": False, "model_init_kwargs": {"dtype": "float32"}}
report("Before", flags.model)

config = SFTConfig(
    **shared, max_steps=flags.sft_steps, learning_rate=2e-4, per_device_train_batch_size=4
)
trainer = SFTTrainer(flags.model, config, train_dataset=train)
trainer.train()
trainer.save_model(f"{flags.out}/sft")
report("After SFT", f"{flags.out}/sft")

config = GRPOConfig(
    **shared, max_steps=flags.grpo_steps, learning_rate=1e-5, max_completion_length=tokens
)
trainer = GRPOTrainer(f"{flags.out}/sft", puzzle_reward, config, train.remove_columns("completion"))
trainer.train()
trainer.save_model(f"{flags.out}/grpo")
report("After GRPO", f"{flags.out}/grpo")
