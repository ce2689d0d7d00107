repool_test(report repool_report)
