from ltddm.cli import main

main()
