from solitaire_agents.cli import main

main()
