from herkos.entry import main

main()
