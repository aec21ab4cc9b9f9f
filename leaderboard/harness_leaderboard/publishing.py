from harness_leaderboard.publish import check_site as check_folder

__all__ = ["check_folder"]
