-- Removes all that the tutorial made: readers first, then what they read.
DROP TASK IF EXISTS write_events;
DROP DYNAMIC TABLE IF EXISTS behavior_by_minute;
DROP DYNAMIC TABLE IF EXISTS clean_events;
DROP TABLE IF EXISTS raw_events;
