from stochadc.cli import main

main()
