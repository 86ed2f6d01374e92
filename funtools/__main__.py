from funtools.cli.app import main

main()
