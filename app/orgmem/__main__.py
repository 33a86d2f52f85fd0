from orgmem.cli import main

main()
