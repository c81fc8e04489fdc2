from rescore.cli import main

main()
