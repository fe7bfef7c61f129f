from gym_core.cli.app import main

main()
