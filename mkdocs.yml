site_name: solitaire-env
site_description: Gymnasium environments, agents and a solver for Simple Simon, Needle, Klondike and their family
use_directory_urls: false
theme:
  font: false
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: lucide/moon, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: lucide/sun, name: Switch to light mode}
  features: [navigation.sections, content.code.copy]
extra_css: [assets/tables.css]
markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.escapeall
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            line_length: 60
            members_order: source
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
nav:
  - Start: index.md
  - Games:
      - The family: games/index.md
      - games/simple-simon.md
      - games/needle.md
      - games/simple-simon-mini.md
      - games/needle-mini.md
      - games/klondike.md
      - games/klondike-draw-1.md
      - games/yukon.md
      - games/spider.md
      - games/spider-2-suits.md
      - games/spider-1-suit.md
      - games/spiderette.md
      - games/scorpion.md
      - games/mrs-mop.md
      - games/haystack.md
      - games/freecell.md
      - games/bakers-game.md
      - games/seahaven-towers.md
      - games/beleaguered-castle.md
      - games/streets-and-alleys.md
  - Guides:
      - guides/first-agent.md
      - guides/moves.md
      - guides/environments.md
      - guides/training.md
      - guides/evaluation.md
      - guides/methods.md
      - guides/unseen.md
      - guides/text.md
      - guides/puzzles.md
      - guides/review.md
      - guides/playing.md
      - guides/own-game.md
      - guides/own-network.md
      - guides/own-reward.md
      - guides/search.md
      - guides/curriculum.md
      - guides/sweep.md
      - guides/generalist.md
      - guides/libraries.md
      - guides/jax.md
  - Benchmark:
      - benchmark/methods.md
      - benchmark/leaderboard.md
      - benchmark/unseen.md
      - benchmark/joining.md
      - benchmark/ladder.md
      - benchmark/held-out.md
      - benchmark/recipes.md
      - benchmark/deals.md
      - benchmark/solver.md
      - benchmark/speed.md
  - Reference:
      - reference/solitaire_env.md
      - reference/solitaire_agents.md
      - reference/observations.md
      - reference/recipes.md
      - reference/boards.md
      - reference/files.md
  - Architecture: architecture.md
  - Changelog: changelog.md
  - Contributing: contributing.md
