from rlreturns.cli.main import main

main()
