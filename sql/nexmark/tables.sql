-- The Nexmark auction site: people open auctions and bid in them. One topic holds all three kinds
-- of event, as generate.py writes them. Run this file, then any of the queries, with --dialect flink.

CREATE TABLE events (
  event_type INT, -- 0, 1 or 2: which of the next three is set
  person ROW<id BIGINT, name STRING, emailAddress STRING, creditCard STRING, city STRING, state STRING,
             `dateTime` TIMESTAMP(3), extra STRING>,
  auction ROW<id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT,
              `dateTime` TIMESTAMP(3), expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING>,
  bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING,
          `dateTime` TIMESTAMP(3), extra STRING>,
  `dateTime` AS COALESCE(bid.`dateTime`, auction.`dateTime`, person.`dateTime`),
  WATERMARK FOR `dateTime` AS `dateTime` - INTERVAL '4' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '${TOPIC:-nexmark}', 'format' = 'json',
  'properties.bootstrap.servers' = '${BROKERS:-localhost:9092}',
  'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = '${BOUNDED:-unbounded}'
);

CREATE VIEW person AS
SELECT e.person.id, e.person.name, e.person.emailAddress, e.person.creditCard, e.person.city, e.person.state,
       e.`dateTime`, e.person.extra
FROM events AS e WHERE event_type = 0;

CREATE VIEW auction AS
SELECT e.auction.id, e.auction.itemName, e.auction.description, e.auction.initialBid, e.auction.reserve,
       e.`dateTime`, e.auction.expires, e.auction.seller, e.auction.category, e.auction.extra
FROM events AS e WHERE event_type = 1;

CREATE VIEW bid AS
SELECT e.bid.auction, e.bid.bidder, e.bid.price, e.bid.channel, e.bid.url, e.`dateTime`, e.bid.extra
FROM events AS e WHERE event_type = 2;
