from metasift.cli.main import main

main(prog_name="metasift")
