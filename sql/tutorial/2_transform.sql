-- Step 2: a transform table, which cleans each event.
-- DOWNSTREAM refreshes it whenever a table that reads it needs that.
CREATE DYNAMIC TABLE clean_events TARGET_LAG = DOWNSTREAM AS
SELECT event_id,
       user_id,
       category,
       lower(trim(event_type)) AS event_type,
       coalesce(amount, 0) AS amount,
       date_trunc('minute', event_time) AS event_minute
FROM raw_events
WHERE user_id IS NOT NULL;
