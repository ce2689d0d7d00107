repool_embed(repool_cli_usage completion_bash shells/repool.bash)
repool_embed(repool_cli_usage completion_fish shells/repool.fish)
repool_embed(repool_cli_usage completion_zsh shells/repool.zsh)
repool_embed(repool_cli_usage manual_end manual_end.roff)
