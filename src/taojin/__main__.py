from taojin.cli.app import main

main()
