-- As much of PostgreSQL's catalog as its clients read to list tables and describe them.
-- catalog_rows.c fills the first four tables. The schema `standard` is information_schema.

CREATE TABLE given_schemas (oid BIGINT, name TEXT, comment TEXT);
CREATE TABLE given_relations (oid BIGINT, schema TEXT, name TEXT, kind TEXT, comment TEXT, body TEXT);
CREATE TABLE given_attributes (relation BIGINT, number SMALLINT, name TEXT, type BIGINT,
  modifier INT, not_null BOOL, key_position INT, expression TEXT, is_computed BOOL, comment TEXT);
CREATE TABLE given_types (oid BIGINT, array_oid BIGINT, name TEXT, sql_name TEXT, size SMALLINT,
  category TEXT);

CREATE TYPE name AS TEXT;
CREATE TYPE regclass AS TEXT;
CREATE TYPE regtype AS TEXT;
CREATE TYPE regproc AS TEXT;
CREATE TYPE regnamespace AS TEXT;
CREATE TYPE regrole AS TEXT;

-- The session.

CREATE MACRO current_setting(setting) AS getvariable('settings')[lower(setting)],
  (setting, may_be_missing) AS getvariable('settings')[lower(setting)];
CREATE MACRO version() AS 'PostgreSQL ' || current_setting('server_version');
CREATE MACRO current_schema() AS current_setting('search_path');
CREATE MACRO current_schemas(with_implicit) AS
  list_filter(['pg_catalog', current_setting('search_path')], lambda s: with_implicit OR s <> 'pg_catalog');
CREATE MACRO current_database() AS 'freshet';
CREATE MACRO "current_catalog"() AS 'freshet';
CREATE MACRO "current_user"() AS 'freshet';
CREATE MACRO "session_user"() AS 'freshet';
CREATE MACRO pg_get_userbyid(role) AS 'freshet';
CREATE MACRO pg_encoding_to_char(encoding) AS 'UTF8';
CREATE MACRO pg_is_in_recovery() AS false;

-- What there is.

CREATE VIEW pg_namespace AS
SELECT oid, name AS nspname, 10::BIGINT AS nspowner, NULL::TEXT[] AS nspacl
FROM (SELECT oid, name FROM given_schemas UNION ALL VALUES (11, 'pg_catalog'), (12, 'information_schema'));

CREATE VIEW pg_type AS
SELECT oid, typname, sql_name, typlen, typcategory, typelem, typarray, typinput, 11::BIGINT AS typnamespace,
  10::BIGINT AS typowner, 'b' AS typtype, ',' AS typdelim, 0::BIGINT AS typrelid, false AS typnotnull,
  0::BIGINT AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0::BIGINT AS typcollation,
  NULL::TEXT AS typdefault, 'p' AS typstorage, true AS typisdefined
FROM (SELECT oid, name, sql_name, size, category, 0::BIGINT, array_oid, name || 'in' FROM given_types
  UNION ALL SELECT array_oid, '_' || name, sql_name || '[]', -1::SMALLINT, 'A', oid, 0, 'array_in' FROM given_types)
  AS t(oid, typname, sql_name, typlen, typcategory, typelem, typarray, typinput);

CREATE MACRO quote_ident(word) AS
  CASE WHEN regexp_full_match(word, '[a-z_][a-z0-9_]*') THEN word
  ELSE '"' || replace(word, '"', '""') || '"' END;

-- A primary key shows as an index and a constraint, which share an OID.
CREATE VIEW given_keys AS
SELECT r.oid + 1000000000 AS oid, r.oid AS relation, r.schema, r.name AS table_name, r.name || '_pkey' AS name,
  list(a.number ORDER BY key_position) AS numbers, list(a.name ORDER BY key_position) AS names,
  string_agg(quote_ident(a.name), ', ' ORDER BY key_position) AS listed
FROM given_relations r JOIN given_attributes a ON a.relation = r.oid AND key_position > 0
GROUP BY r.oid, r.schema, r.name;

CREATE VIEW pg_class AS
SELECT r.oid, r.name AS relname, s.oid AS relnamespace, 0::BIGINT AS reltype, 0::BIGINT AS reloftype,
  10::BIGINT AS relowner, (CASE kind WHEN 'i' THEN 403 ELSE 0 END)::BIGINT AS relam, 0::BIGINT AS reltablespace,
  0 AS relpages, -1::FLOAT AS reltuples, 0::BIGINT AS reltoastrelid,
  r.oid IN (SELECT relation FROM given_attributes WHERE key_position > 0) AS relhasindex,
  false AS relisshared, 'p' AS relpersistence, kind AS relkind, 0::SMALLINT AS relchecks,
  false AS relhasrules, false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity,
  false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident, false AS relispartition,
  NULL::TEXT[] AS relacl, NULL::TEXT[] AS reloptions, NULL::TEXT AS relpartbound
FROM (SELECT oid, schema, name, kind FROM given_relations UNION ALL SELECT oid, schema, name, 'i' FROM given_keys) r
JOIN given_schemas s ON s.name = r.schema;

CREATE VIEW pg_attribute AS
SELECT relation AS attrelid, a.name AS attname, type AS atttypid, -1 AS attstattarget, typlen AS attlen,
  number AS attnum, (typcategory = 'A')::INT AS attndims, modifier AS atttypmod, 'p' AS attstorage,
  '' AS attcompression, not_null AS attnotnull, expression IS NOT NULL AS atthasdef, '' AS attidentity,
  CASE WHEN is_computed THEN 's' ELSE '' END AS attgenerated, false AS attisdropped, true AS attislocal,
  0 AS attinhcount, 0::BIGINT AS attcollation, NULL::TEXT[] AS attacl, NULL::TEXT[] AS attoptions,
  NULL::TEXT[] AS attfdwoptions
FROM given_attributes a JOIN pg_type t ON t.oid = a.type;

CREATE VIEW pg_attrdef AS
SELECT relation AS oid, relation AS adrelid, number AS adnum, expression AS adbin
FROM given_attributes WHERE expression IS NOT NULL;

CREATE VIEW pg_index AS
SELECT oid AS indexrelid, relation AS indrelid, len(numbers)::SMALLINT AS indnatts,
  len(numbers)::SMALLINT AS indnkeyatts, true AS indisunique, false AS indnullsnotdistinct,
  true AS indisprimary, false AS indisexclusion, true AS indimmediate, false AS indisclustered,
  true AS indisvalid, true AS indisready, true AS indislive, false AS indisreplident, numbers AS indkey,
  list_transform(numbers, lambda n: 0::BIGINT) AS indcollation, list_transform(numbers, lambda n: 0::BIGINT) AS indclass,
  list_transform(numbers, lambda n: 0::SMALLINT) AS indoption, NULL::TEXT AS indexprs, NULL::TEXT AS indpred
FROM given_keys;

CREATE VIEW pg_constraint AS
SELECT k.oid, k.name AS conname, s.oid AS connamespace, 'p' AS contype, false AS condeferrable,
  false AS condeferred, true AS convalidated, relation AS conrelid, 0::BIGINT AS contypid, k.oid AS conindid,
  0::BIGINT AS conparentid, 0::BIGINT AS confrelid, ' ' AS confupdtype, ' ' AS confdeltype, ' ' AS confmatchtype,
  true AS conislocal, numbers AS conkey, NULL::SMALLINT[] AS confkey, NULL::TEXT AS conbin
FROM given_keys k JOIN given_schemas s ON s.name = k.schema;

CREATE VIEW pg_description AS
FROM (SELECT oid, 1259::BIGINT, 0, comment FROM given_relations
  UNION ALL SELECT relation, 1259, number, comment FROM given_attributes
  UNION ALL SELECT oid, 2615, 0, comment FROM given_schemas) AS d(objoid, classoid, objsubid, description)
WHERE description IS NOT NULL;

CREATE VIEW pg_am AS SELECT 403::BIGINT AS oid, 'btree' AS amname, 'i' AS amtype;
CREATE VIEW pg_database AS
SELECT 1::BIGINT AS oid, 'freshet' AS datname, 10::BIGINT AS datdba, 6 AS encoding, 'c' AS datlocprovider,
  false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 0::BIGINT AS dattablespace,
  'C' AS datcollate, 'C' AS datctype, NULL::TEXT AS daticulocale, NULL::TEXT[] AS datacl;
CREATE VIEW pg_roles AS
SELECT 10::BIGINT AS oid, 'freshet' AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
  false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
  NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls;
CREATE VIEW pg_settings AS
SELECT unnest(map_keys(getvariable('settings'))) AS name, unnest(map_values(getvariable('settings'))) AS setting;
CREATE VIEW pg_tables AS
SELECT schema AS schemaname, name AS tablename, 'freshet' AS tableowner FROM given_relations WHERE kind = 'r';
CREATE VIEW pg_views AS
SELECT schema AS schemaname, name AS viewname, 'freshet' AS viewowner, body AS definition
FROM given_relations WHERE kind = 'v';

-- What freshet has none of, though clients look.

CREATE TABLE pg_auth_members (roleid BIGINT, member BIGINT);
CREATE TABLE pg_collation (oid BIGINT, collname TEXT, collnamespace BIGINT);
CREATE TABLE pg_depend (classid BIGINT, objid BIGINT, objsubid INT, refclassid BIGINT, refobjid BIGINT,
  refobjsubid INT, deptype TEXT);
CREATE TABLE pg_enum (oid BIGINT, enumtypid BIGINT, enumsortorder FLOAT, enumlabel TEXT);
CREATE TABLE pg_extension (oid BIGINT, extname TEXT, extnamespace BIGINT, extversion TEXT);
CREATE TABLE pg_inherits (inhrelid BIGINT, inhparent BIGINT, inhseqno INT, inhdetachpending BOOL);
CREATE TABLE pg_matviews (schemaname TEXT, matviewname TEXT, matviewowner TEXT, definition TEXT);
CREATE TABLE pg_opclass (oid BIGINT, opcname TEXT, opcdefault BOOL);
CREATE TABLE pg_policy (oid BIGINT, polname TEXT, polrelid BIGINT, polcmd TEXT, polpermissive BOOL,
  polroles BIGINT[], polqual TEXT, polwithcheck TEXT);
CREATE TABLE pg_proc (oid BIGINT, proname TEXT, pronamespace BIGINT, prokind TEXT, prorettype BIGINT);
CREATE TABLE pg_publication (oid BIGINT, pubname TEXT, puballtables BOOL);
CREATE TABLE pg_publication_namespace (pnpubid BIGINT, pnnspid BIGINT);
CREATE TABLE pg_publication_rel (prpubid BIGINT, prrelid BIGINT, prqual TEXT, prattrs SMALLINT[]);
CREATE TABLE pg_range (rngtypid BIGINT, rngsubtype BIGINT, rngmultitypid BIGINT);
CREATE TABLE pg_rewrite (oid BIGINT, rulename TEXT, ev_class BIGINT, ev_enabled TEXT);
CREATE TABLE pg_sequence (seqrelid BIGINT, seqstart BIGINT, seqincrement BIGINT, seqmax BIGINT, seqmin BIGINT,
  seqcache BIGINT, seqcycle BOOL);
CREATE TABLE pg_statistic_ext (oid BIGINT, stxrelid BIGINT, stxname TEXT, stxnamespace BIGINT,
  stxstattarget INT, stxkind TEXT[]);
CREATE TABLE pg_tablespace (oid BIGINT, spcname TEXT);

-- Functions. Parameters have names that no column has, since a subquery's column would win.

CREATE MACRO bare_name(written) AS lower(trim(regexp_extract(written::TEXT, '("[^"]*"|[^.]*)$'), '"'));
CREATE MACRO schema_of_name(written) AS
  lower(trim(regexp_extract(written::TEXT, '^("[^"]*"|[^."]*)\.', 1), '"'));
CREATE MACRO pg_table_is_visible(wanted) AS wanted IN (
  SELECT unnest([oid, oid + 1000000000]) FROM (SELECT oid FROM given_relations WHERE schema IN (current_schema(), 'main')
  QUALIFY row_number() OVER (PARTITION BY lower(name) ORDER BY schema = 'main') = 1));
CREATE MACRO pg_type_is_visible(wanted) AS true;
CREATE MACRO pg_collation_is_visible(wanted) AS true;
CREATE MACRO pg_function_is_visible(wanted) AS true;
CREATE MACRO to_regclass(wanted) AS CASE bare_name(wanted) WHEN 'pg_class' THEN 1259 WHEN 'pg_namespace' THEN 2615
  ELSE (SELECT max(g.oid) FROM given_relations g WHERE lower(g.name) = bare_name(wanted) AND
    (lower(g.schema) = schema_of_name(wanted) OR schema_of_name(wanted) = '' AND pg_table_is_visible(g.oid))) END;
CREATE MACRO to_regtype(wanted) AS
  (SELECT max(g.oid) FROM pg_type g WHERE bare_name(wanted) IN (g.typname, g.sql_name));
CREATE MACRO to_regnamespace(wanted) AS
  (SELECT max(g.oid) FROM pg_namespace g WHERE lower(g.nspname) = bare_name(wanted));
-- A lookup in a map, unlike a subquery, cannot take its argument for one of its own columns.
CREATE MACRO format_type(wanted, detail) AS regexp_replace(
  (SELECT map(list(oid), list(sql_name)) FROM pg_type)[wanted::BIGINT], '^numeric',
  CASE WHEN detail >= 4 THEN format('numeric({},{})', (detail - 4) >> 16, (detail - 4) & 65535) ELSE 'numeric' END);
CREATE MACRO name_of_regtype(wanted) AS format_type(wanted, -1);
CREATE MACRO name_of_regclass(wanted) AS
  (SELECT map(list(oid), list(quote_ident(relname))) FROM pg_class)[wanted::BIGINT];
CREATE MACRO name_of_regnamespace(wanted) AS
  (SELECT map(list(oid), list(quote_ident(nspname))) FROM pg_namespace)[wanted::BIGINT];
CREATE MACRO col_description(wanted, place) AS
  (SELECT map(list((objoid, objsubid::INT)), list(description)) FROM pg_description)[(wanted::BIGINT, place::INT)];
CREATE MACRO obj_description(wanted) AS col_description(wanted, 0), (wanted, class) AS col_description(wanted, 0);
CREATE MACRO shobj_description(wanted, class) AS NULL::TEXT;
CREATE MACRO key_with_oid(wanted) AS (SELECT map(list(oid), list(g)) FROM given_keys g)[wanted::BIGINT];
CREATE MACRO pg_get_constraintdef(wanted, pretty := true) AS 'PRIMARY KEY (' || (key_with_oid(wanted)).listed || ')';
CREATE MACRO pg_get_indexdef(wanted, place := 0, pretty := true) AS
  CASE WHEN place > 0 THEN quote_ident((key_with_oid(wanted)).names[place])
  ELSE format('CREATE UNIQUE INDEX {} ON {} USING btree ({})', quote_ident((key_with_oid(wanted)).name),
    quote_ident((key_with_oid(wanted)).table_name), (key_with_oid(wanted)).listed) END;
CREATE MACRO pg_get_viewdef(wanted, pretty := true) AS
  (SELECT map(list(oid), list(body)) FROM given_relations)[wanted::BIGINT];
CREATE MACRO pg_get_expr(written, wanted, pretty := true) AS written;
CREATE MACRO pg_get_ruledef(wanted, pretty := true) AS NULL::TEXT;
CREATE MACRO pg_get_serial_sequence(wanted, attribute) AS NULL::TEXT;
CREATE MACRO pg_get_statisticsobjdef_columns(wanted) AS NULL::TEXT;
CREATE MACRO pg_relation_is_publishable(wanted) AS false;
CREATE MACRO pg_table_size(wanted) AS NULL::BIGINT;
CREATE MACRO pg_size_pretty(bytes) AS format_bytes(bytes);
CREATE MACRO pg_get_keywords() AS TABLE SELECT keyword_name AS word FROM duckdb_keywords();
CREATE MACRO pg_partition_ancestors(wanted) AS TABLE SELECT NULL::BIGINT AS relid WHERE false;
CREATE MACRO array_upper(items, dimension) AS nullif(len(items), 0);

CREATE SCHEMA standard;
CREATE MACRO standard._pg_expandarray(items) AS unnest(list_transform(items, lambda x, n: {'x': x, 'n': n::INT}));

CREATE VIEW standard.schemata AS
SELECT 'freshet' AS catalog_name, nspname AS schema_name, 'freshet' AS schema_owner FROM main.pg_namespace;

CREATE VIEW standard.tables AS
SELECT 'freshet' AS table_catalog, schema AS table_schema, name AS table_name,
  CASE kind WHEN 'r' THEN 'BASE TABLE' ELSE 'VIEW' END AS table_type
FROM main.given_relations;

CREATE VIEW standard.views AS
SELECT 'freshet' AS table_catalog, schema AS table_schema, name AS table_name, body AS view_definition
FROM main.given_relations WHERE kind = 'v';

CREATE VIEW standard.columns AS
SELECT 'freshet' AS table_catalog, r.schema AS table_schema, r.name AS table_name, a.name AS column_name,
  number::INT AS ordinal_position, CASE WHEN NOT is_computed THEN expression END AS column_default,
  CASE WHEN not_null THEN 'NO' ELSE 'YES' END AS is_nullable,
  CASE typcategory WHEN 'A' THEN 'ARRAY' ELSE sql_name END AS data_type, NULL::INT AS character_maximum_length,
  CASE typname WHEN 'numeric' THEN (nullif(modifier, -1) - 4) >> 16 WHEN 'float4' THEN 24 WHEN 'float8' THEN 53
    ELSE CASE typcategory WHEN 'N' THEN 8 * typlen END END::INT AS numeric_precision,
  CASE WHEN typname = 'numeric' THEN (nullif(modifier, -1) - 4) & 65535 WHEN typname LIKE 'int_' THEN 0 END::INT
    AS numeric_scale,
  CASE WHEN typname = 'date' THEN 0 WHEN typcategory IN ('D', 'T') THEN 6 END AS datetime_precision,
  'pg_catalog' AS udt_schema, typname AS udt_name, 'NO' AS is_identity,
  CASE WHEN is_computed THEN 'ALWAYS' ELSE 'NEVER' END AS is_generated,
  CASE WHEN is_computed THEN expression END AS generation_expression
FROM main.given_attributes a JOIN main.given_relations r ON r.oid = relation JOIN main.pg_type t ON t.oid = type;

CREATE VIEW standard.table_constraints AS
SELECT 'freshet' AS constraint_catalog, schema AS constraint_schema, name AS constraint_name,
  'freshet' AS table_catalog, schema AS table_schema, table_name, 'PRIMARY KEY' AS constraint_type
FROM main.given_keys;

CREATE VIEW standard.key_column_usage AS
SELECT 'freshet' AS constraint_catalog, schema AS constraint_schema, name AS constraint_name,
  'freshet' AS table_catalog, schema AS table_schema, table_name, unnest(names) AS column_name,
  generate_subscripts(names, 1)::INT AS ordinal_position
FROM main.given_keys;

CREATE VIEW standard.constraint_column_usage AS SELECT * EXCLUDE (ordinal_position) FROM standard.key_column_usage;
CREATE TABLE standard.referential_constraints (constraint_catalog TEXT, constraint_schema TEXT,
  constraint_name TEXT, unique_constraint_catalog TEXT, unique_constraint_schema TEXT, unique_constraint_name TEXT);
