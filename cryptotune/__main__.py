from cryptotune.cli import main

main()
