-- For psql 15 or later, as a superuser. The role is a plain one, because a superuser would bypass row-level security.
\getenv password DATABASE_PASSWORD
CREATE ROLE teamup LOGIN PASSWORD :'password';
CREATE DATABASE teamup OWNER teamup ENCODING 'UTF8' TEMPLATE template0;
