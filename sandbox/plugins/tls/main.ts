import { serve } from "../server";
import { tls } from "./provider";

serve(tls);
