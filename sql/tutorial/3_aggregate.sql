-- Step 3: an aggregate table. A refresh reads only the new events, and changes only their groups.
CREATE DYNAMIC TABLE behavior_by_minute REFRESH INTERVAL ${INTERVAL:-1 MINUTE} AS
SELECT event_minute,
       category,
       event_type,
       count(*) AS events,
       count(DISTINCT user_id) AS users,
       sum(amount) AS revenue
FROM clean_events
GROUP BY event_minute, category, event_type;
