-- Step 4: a freshness check. Is each table within its target, and what did the last refreshes cost?
SELECT name, state, lag_seconds, target_lag_seconds, lag_seconds <= target_lag_seconds AS fresh
FROM freshet.dynamic_tables
ORDER BY name;

SELECT start_time, refresh_mode, state, rows_read, rows_inserted, rows_deleted
FROM freshet.refresh_history
WHERE name = 'behavior_by_minute'
ORDER BY start_time DESC
LIMIT 5;
