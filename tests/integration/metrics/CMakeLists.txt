repool_test(metrics repool_metrics)
