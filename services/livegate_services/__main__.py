from livegate_services.cli import main

main(prog_name="livegate")
